package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func values(table Table[string], key Key) []string {
	var all []string
	for value := range table.Values(key) {
		all = append(all, *value)
	}
	return all
}

func TestKeepsTheNewest(t *testing.T) {
	table, key := Table[string]{Dir: Dir{t.TempDir(), 1 << 20}, Keep: 2}, KeyOf("a", "b")
	for _, value := range []string{"one", "two\nlines", "three", "three"} {
		table.Add(key, &value)
	}
	if got := values(table, key); !slices.Equal(got, []string{"three", "two\nlines"}) {
		t.Errorf("got %q", got)
	}
	if got := values(table, KeyOf("ab")); got != nil {
		t.Errorf("another key has %q", got)
	}
}

func TestDamageIsAMiss(t *testing.T) {
	table, key, value := Table[string]{Dir: Dir{t.TempDir(), 1 << 20}, Keep: 1}, KeyOf("k"), "replicas: 3"
	table.Add(key, &value)
	whole, err := os.ReadFile(filepath.Join(table.Dir.Path, string(key)))
	if err != nil {
		t.Fatal(err)
	}
	for name, entry := range map[string]struct {
		key  Key
		data []byte
	}{
		"changed":   {key, bytes.Replace(whole, []byte("s: 3"), []byte("s: 0"), 1)},
		"truncated": {key, whole[:len(whole)-3]},
		"misplaced": {KeyOf("other"), whole},
	} {
		if err := os.WriteFile(filepath.Join(table.Dir.Path, string(entry.key)), entry.data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := values(table, entry.key); got != nil {
			t.Errorf("a %s entry gave %q", name, got)
		}
	}
}

func TestStaysWithinItsSizeUnderSeveralWriters(t *testing.T) {
	const bound = 100_000
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			table := Table[string]{Dir: Dir{dir, bound}, Keep: 1}
			for i := range 100 {
				key, value := KeyOf(strconv.Itoa(i)), strings.Repeat(strconv.Itoa(i), 500)
				table.Add(key, &value)
				if got := values(table, key); got != nil && got[0] != value {
					t.Errorf("entry %d holds another's value", i)
				}
			}
		})
	}
	writers.Wait()
	names, _ := filepath.Glob(filepath.Join(dir, "*"))
	var total int64
	for _, name := range names {
		info, _ := os.Stat(name)
		total += info.Size()
	}
	if total == 0 || total > bound {
		t.Errorf("the store holds %d bytes, with a bound of %d", total, bound)
	}
}
