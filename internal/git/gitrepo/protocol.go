package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// A service is the program on the server.
type service string

const (
	uploadPack  service = "git-upload-pack"
	receivePack service = "git-receive-pack"
)

// A transport carries Git's protocol. Both methods return soon after their context ends.
type transport interface {
	advertise(ctx context.Context, s service) (*advertisement, error)
	exchange(ctx context.Context, e exchange) error
}

// An exchange is one request and its answer.
type exchange struct {
	service service
	// known, if set, spares a stateless transport the advertisement.
	known   *advertisement
	request func(*advertisement) ([]byte, error)
	answer  func(io.Reader) error
}

// An advertisement is what a service says first.
type advertisement struct {
	refs         map[string]target
	capabilities []string
	// base is the URL that answered, after redirects.
	base string
}

// A target is what a ref points to. The two differ for an annotated tag.
type target struct{ object, commit store.ID }

const maxRefs = 1_000_000

var errCutShort = errors.New("the server's answer was cut short")

func readAdvertisement(r io.Reader) (*advertisement, error) {
	a := &advertisement{refs: map[string]target{}}
	packets := pktline.NewScanner(r)
	banner := false
	for packets.Scan() {
		line := strings.TrimSuffix(string(packets.Bytes()), "\n")
		switch {
		case line == "" && !banner:
			return a, nil
		case strings.HasPrefix(line, "# service="):
			banner = true
		case line == "", line == "version 1", strings.HasPrefix(line, "shallow "):
			banner = false
		default:
			banner = false
			if err := a.add(line); err != nil {
				return nil, err
			}
		}
	}
	return nil, packetError(packets)
}

func (a *advertisement) add(line string) error {
	line, capabilities, first := strings.Cut(line, "\x00")
	if first {
		a.capabilities = strings.Fields(capabilities)
	}
	hash, name, _ := strings.Cut(line, " ")
	id, ok := store.ParseID(hash)
	switch tag, peeled := strings.CutSuffix(name, "^{}"); {
	case a.has("object-format=sha256"):
		return fault.New(fault.UnsupportedSource, "the repository uses SHA-256 object names; only SHA-1 repositories are supported")
	case !ok:
		return errors.New("the server's list of refs is malformed")
	case len(a.refs) >= maxRefs:
		return fault.New(fault.LimitExceeded, "the repository has more than %d refs", maxRefs)
	case id == store.ID{}: // stands for the refs of an empty repository
	case peeled:
		a.refs[tag] = target{a.refs[tag].object, id}
	default:
		a.refs[name] = target{id, id}
	}
	return nil
}

func (a *advertisement) has(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

// choose returns those of the capabilities that the server has, each after a space.
func (a *advertisement) choose(capabilities ...string) string {
	var chosen strings.Builder
	for _, capability := range capabilities {
		if a.has(capability) {
			chosen.WriteString(" " + capability)
		}
	}
	return chosen.String()
}

// A refusal is an error that the server sent in place of an answer.
type refusal string

func (r refusal) Error() string { return "the server refused" + quoted(string(r)) }

// packetError explains why packets ended before their sender was done.
func packetError(packets *pktline.Scanner) error {
	var line *pktline.ErrorLine
	switch err := packets.Err(); {
	case errors.As(err, &line):
		return refusal(line.Text)
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	case errors.Is(err, pktline.ErrInvalidPktLen):
		return errors.New("the server's answer was cut short, or is not Git's protocol")
	default:
		return err
	}
}

const flushPacket = "0000"

func appendPacket(request []byte, format string, args ...any) []byte {
	line := fmt.Sprintf(format, args...)
	return fmt.Appendf(request, "%04x%s", len(line)+4, line)
}

// A bandReader reads the data band of a side-band stream up to its end. It
// passes over the negotiation that comes before.
type bandReader struct {
	packets *pktline.Scanner
	pending []byte
	started bool
	said    words
	err     error
}

func newBandReader(r io.Reader) *bandReader { return &bandReader{packets: pktline.NewScanner(r)} }

func (b *bandReader) Read(p []byte) (int, error) {
	for len(b.pending) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.err = b.next()
	}
	n := copy(p, b.pending)
	b.pending = b.pending[n:]
	return n, nil
}

func (b *bandReader) next() error {
	if !b.packets.Scan() {
		return fmt.Errorf("%w%s", packetError(b.packets), b.said.suffix())
	}
	switch packet := b.packets.Bytes(); {
	case len(packet) == 0:
		if b.started {
			return io.EOF
		}
	case packet[0] == 1:
		b.pending, b.started = packet[1:], true
	case packet[0] == 2:
		_, _ = b.said.Write(packet[1:])
	case packet[0] == 3:
		_, _ = b.said.Write(packet[1:])
		return fmt.Errorf("the server failed%s", b.said.suffix())
	}
	return nil
}
