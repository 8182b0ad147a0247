package branch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/git/gitrepo"
)

const (
	lockDir     = ".renderplan"
	lockSuffix  = ".lock"
	lockHeading = "renderplan-lock v"
	lockVersion = 1
	// maxNameBytes is the longest file name that common file systems take.
	maxNameBytes = 255
)

// LockPath is the place of a plan's lock file, relative to the output's path.
func LockPath(namespace, name string) string {
	stem := namespace + "." + name
	if len(stem)+len(lockSuffix) > maxNameBytes {
		sum := sha256.Sum256([]byte(stem))
		stem = fmt.Sprintf("%s_%x", stem[:200], sum[:8])
	}
	return lockDir + "/" + stem + lockSuffix
}

// checkPath refuses what a plan cannot own. The error is a phrase that follows the path.
func checkPath(name string) error {
	if strings.Contains("/"+strings.ToLower(name)+"/", "/"+lockDir+"/") {
		return errors.New("is within " + lockDir + ", which holds the lock files")
	}
	if name != strings.TrimRight(name, " ") {
		return errors.New("ends in a space")
	}
	return gitrepo.CheckPath(name)
}

// formatLock takes sorted paths.
func formatLock(paths []string) []byte {
	text := []byte(lockHeading + strconv.Itoa(lockVersion) + "\n")
	for _, name := range paths {
		text = append(append(text, name...), '\n')
	}
	return text
}

var errNewerLock = errors.New("was written by a newer renderplan; upgrade this one")

// parseLock returns the valid paths, sorted and each once, along with the first fault that it met.
func parseLock(text []byte) (paths []string, err error) {
	number, headed := 0, false
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		number++
		if line = strings.TrimRight(line, " \t\r\n"); line == "" {
			continue
		}
		if !headed {
			digits, isHeading := strings.CutPrefix(line, lockHeading)
			version, _ := strconv.Atoi(digits)
			if headed = true; isHeading && version > lockVersion {
				return nil, fmt.Errorf("has format version %d and %w", version, errNewerLock)
			}
			if isHeading && version == lockVersion {
				continue
			}
			err = errNoHeading()
		}
		if problem := checkPath(line); problem == nil {
			paths = append(paths, line)
		} else if err == nil {
			err = fmt.Errorf("lists on line %d the path %.200q, which %w", number, line, problem)
		}
	}
	if !headed {
		err = errNoHeading()
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func errNoHeading() error {
	return fmt.Errorf("does not begin with the line \"%s%d\"", lockHeading, lockVersion)
}
