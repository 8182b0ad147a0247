package helm

import (
	"crypto/sha256"
	"sync"
)

// maxUnpackedBytes bounds the charts that a worker keeps unpacked.
const maxUnpackedBytes = 64 << 20

// unpacked has the archives that this process has read, by their digests. Many releases share one chart.
var unpacked struct {
	sync.Mutex
	charts map[[sha256.Size]byte]sizedChart
	bytes  int64
}

type sizedChart struct {
	*Chart
	size int64
}

// Archive loads a packaged chart.
func (l *Loader) Archive(data []byte) (*Chart, error) {
	digest := sha256.Sum256(data)
	unpacked.Lock()
	defer unpacked.Unlock()
	if known, ok := unpacked.charts[digest]; ok {
		return known.Chart, l.spend(known.size)
	}
	before := l.size
	c, err := l.unpack(data, 0)
	if size := l.size - before; err == nil && size <= maxUnpackedBytes {
		if unpacked.charts == nil || unpacked.bytes+size > maxUnpackedBytes {
			unpacked.charts, unpacked.bytes = map[[sha256.Size]byte]sizedChart{}, 0
		}
		unpacked.charts[digest] = sizedChart{c, size}
		unpacked.bytes += size
	}
	return c, err
}
