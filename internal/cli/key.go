package cli

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// cacheKey returns the key that encrypts the cache's Git objects. It is kept
// in the user's configuration directory, so that a cache which CI saves or
// shares gives away no source file. Without one, later commands fetch again.
func cacheKey() []byte {
	const size = 32
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil
	}
	name := filepath.Join(dir, "renderplan", "cache.key")
	if key, _ := os.ReadFile(name); len(key) == size {
		return key
	}
	key := make([]byte, size)
	_, _ = rand.Read(key)
	if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, key, 0o600) != nil {
		return nil
	}
	return key
}
