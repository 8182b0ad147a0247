package appset

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

type gitPath struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

func (e expansion) git(g generator) ([]object, error) {
	if len(g.Directories) == 0 && len(g.Files) == 0 {
		return nil, errors.New("it needs directories or files")
	}
	root, err := e.Open(g.RepoURL, g.Revision)
	if err != nil {
		return nil, err
	}
	r := repository{FS: e.FS, root: root}
	patterns, find := g.Directories, r.directories
	if len(patterns) == 0 {
		patterns, find = g.Files, r.files
	}
	names, err := matching(patterns, find)
	if err != nil {
		return nil, err
	}
	var all []object
	for _, name := range names {
		dir, file, contents := name, "", []object{nil}
		if len(g.Directories) == 0 {
			dir, file = path.Dir(name), path.Base(name)
			if contents, err = e.readParams(path.Join(root, name)); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		for _, content := range contents {
			params := e.pathParams(content, g.PathParamPrefix, dir, file)
			if err := e.addValues(params, g.Values); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			all = append(all, params)
		}
	}
	return all, nil
}

// matching returns the paths that a pattern includes and none excludes, in whichever order they are written.
func matching(patterns []gitPath, find func(pattern string) ([]string, error)) ([]string, error) {
	excluded := map[string]bool{}
	for _, pattern := range patterns {
		names, err := find(pattern.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern.Path, err)
		}
		for _, name := range names {
			excluded[name] = excluded[name] || pattern.Exclude
		}
	}
	maps.DeleteFunc(excluded, func(_ string, excluded bool) bool { return excluded })
	return slices.Sorted(maps.Keys(excluded)), nil
}

// readParams reads a file that holds one map of parameters, or a list of them.
func (e expansion) readParams(name string) ([]object, error) {
	text, err := e.FS.ReadFile(name)
	if err != nil {
		return nil, err
	}
	if _, err := yamltext.Parse(text, e.Limits); fault.ReasonOf(err) == fault.LimitExceeded {
		return nil, err
	}
	var one object
	if yaml.Unmarshal(text, &one) == nil {
		return []object{one}, nil
	}
	var many []object
	if err := yaml.Unmarshal(text, &many); err != nil {
		return nil, fmt.Errorf("it holds neither a map nor a list of maps: %w", err)
	}
	return many, nil
}

// pathParams adds to a file's content the parameters that say where it is. file is empty for a directory.
func (e expansion) pathParams(content object, prefix, dir, file string) object {
	parts := object{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		parts["filename"], parts["filenameNormalized"] = file, normalize(file)
	}
	segments := strings.Split(dir, "/")
	if e.goTemplate {
		parts["path"], parts["segments"] = dir, segments
		params := object{}
		maps.Copy(params, content)
		if prefix == "" {
			params["path"] = parts
		} else {
			params[prefix] = object{"path": parts}
		}
		return params
	}
	key := "path"
	if prefix != "" {
		key = prefix + ".path"
	}
	params := flatten(content)
	maps.Copy(params, flatten(object{key: parts}))
	params[key] = dir
	for i, segment := range segments {
		params[key+"["+strconv.Itoa(i)+"]"] = segment
	}
	return params
}

type repository struct {
	vfs.FS
	root string
}

// isDir reports whether name is a directory that is reached by no link.
func (r repository) isDir(name string) (bool, error) {
	name = path.Join(r.root, name)
	info, err := r.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return info.Dir && info.Path == name, err
}

// directories matches as path.Match does, and passes over hidden directories.
func (r repository) directories(pattern string) ([]string, error) {
	dirs := []string{"."}
	for segment := range strings.SplitSeq(pattern, "/") {
		var below []string
		for _, dir := range dirs {
			names, err := r.ReadDir(path.Join(r.root, dir))
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				matches, err := path.Match(segment, name)
				if matches = matches && !strings.HasPrefix(name, "."); matches {
					matches, err = r.isDir(path.Join(dir, name))
				}
				if err != nil {
					return nil, err
				}
				if matches {
					below = append(below, path.Join(dir, name))
				}
			}
		}
		dirs = below
	}
	return dirs, nil
}

var wildcard = regexp.MustCompile(`\\.|\*+|\?|\[[!^]?\]?[^\]]*\]`)

// files matches as `git ls-files` does, which is Argo CD's default: a * also takes slashes,
// and a directory stands for all that is below it.
func (r repository) files(pattern string) ([]string, error) {
	pattern = path.Clean(pattern)
	if !fs.ValidPath(pattern) {
		return nil, errors.New("the path lies outside the repository")
	}
	start, expression, end := path.Dir(pattern), "", 0
	for i, at := range wildcard.FindAllStringIndex(pattern, -1) {
		if i == 0 {
			start = path.Dir(pattern[:at[0]])
		}
		expression += regexp.QuoteMeta(pattern[end:at[0]])
		switch token := pattern[at[0]:at[1]]; token[0] {
		case '*':
			expression += ".*"
		case '?':
			expression += "."
		case '\\':
			expression += regexp.QuoteMeta(token[1:])
		default:
			expression += strings.Replace(token, "[!", "[^", 1)
		}
		end = at[1]
	}
	matcher, err := regexp.Compile("(?s)^" + expression + regexp.QuoteMeta(pattern[end:]) + "$")
	if err != nil {
		return nil, errors.New("it is not a valid pattern")
	}
	if isDir, err := r.isDir(start); !isDir {
		return nil, err
	}
	var files []string
	err = r.walk(start, func(name string) {
		if subpath.Within(name, pattern) || matcher.MatchString(name) {
			files = append(files, name)
		}
	}, func(dir string) bool { return end > 0 || subpath.Within(dir, pattern) })
	return files, err
}

// walk visits the files in dir, and in the directories below it that enter accepts.
func (r repository) walk(dir string, visit func(file string), enter func(dir string) bool) error {
	names, err := r.ReadDir(path.Join(r.root, dir))
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == ".git" {
			continue
		}
		name = path.Join(dir, name)
		isDir, err := r.isDir(name)
		switch {
		case err == nil && !isDir:
			visit(name)
		case err == nil && enter(name):
			err = r.walk(name, visit, enter)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
