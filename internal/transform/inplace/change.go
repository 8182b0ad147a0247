package inplace

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/transform/setters"
)

// A Change is the edits to one file.
type Change struct {
	Edits []manifest.Edit
	file  File
	text  []byte
}

// Plan works out every change and writes nothing. A value that no marker takes is an error.
func Plan(files []File, values map[string]string) (changes []Change, warnings []string, err error) {
	var seen []string
	for _, file := range files {
		applier := setters.New(values, limit.Default())
		text, err := applier.Apply(filepath.ToSlash(file.Name), file.text)
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, applier.Warnings()...)
		if seen = append(seen, applier.Seen()...); !bytes.Equal(text, file.text) {
			changes = append(changes, Change{Edits: applier.Edits(), file: file, text: text})
		}
	}
	slices.Sort(seen)
	return changes, warnings, setters.Unused(slices.Sorted(maps.Keys(values)), slices.Compact(seen))
}

// Diff returns the change as a unified diff, unless that would show a Secret's value.
func (c Change) Diff() (string, bool) {
	if slices.ContainsFunc(c.Edits, func(e manifest.Edit) bool { return e.New == manifest.Hidden }) {
		return "", false
	}
	context := udiff.DefaultContextLines
	if bytes.Contains(c.text, []byte("Secret")) || bytes.Contains(c.text, []byte("secretGenerator")) {
		context = 0
	}
	name, before := filepath.ToSlash(c.file.Name), string(c.file.text)
	diff, err := udiff.ToUnified("a/"+name, "b/"+name, before, udiff.Lines(before, string(c.text)), context)
	return diff, err == nil
}

// Write replaces each file by renaming, and only once all the new texts are on disk.
func Write(changes []Change) error {
	var staged []string
	defer func() {
		for _, name := range staged {
			_ = os.Remove(name)
		}
	}()
	for _, change := range changes {
		temp, err := os.CreateTemp(filepath.Dir(change.file.real), ".renderplan-*")
		if err == nil {
			staged = append(staged, temp.Name())
			err = change.writeTemp(temp)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; no file was changed", change.file.Name, err)
		}
	}
	for i, change := range changes {
		if err := os.Rename(staged[i], change.file.real); err != nil {
			return fmt.Errorf("%s: %w; %d of %d files were changed", change.file.Name, err, i, len(changes))
		}
	}
	return nil
}

func (c Change) writeTemp(temp *os.File) error {
	info, err := os.Stat(c.file.real)
	if err == nil {
		_, err = temp.Write(c.text)
		err = errors.Join(err, temp.Chmod(info.Mode().Perm()), temp.Sync())
	}
	return errors.Join(err, temp.Close())
}
