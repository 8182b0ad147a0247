package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/transform/inplace"
)

func setCommand() *cobra.Command {
	var paths []string
	var dryRun, list bool
	cmd := &cobra.Command{
		Use:   "set NAME=VALUE...",
		Short: "Apply setters to source files in place",
		Long: `set gives new values to the fields that carry a marker comment, kpt's or Flux's,
and changes no other byte. If any edit fails, no file is changed.`,
		Example: `  renderplan set tag=1.27.4 --path apps/cart
  renderplan set flux-system:cart=registry.example.com/cart:1.27.4 --dry-run
  renderplan set --list`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if list == (len(args) > 0) {
				return errors.New("give either NAME=VALUE arguments or --list")
			}
			values, err := parseAssignments(args)
			if err != nil {
				return err
			}
			files, err := inplace.Find(paths)
			if err != nil {
				return err
			}
			if list {
				return listMarkers(cmd.OutOrStdout(), files)
			}
			changes, warnings, err := inplace.Plan(files, values)
			warn(cmd.ErrOrStderr(), warnings)
			if err == nil && !dryRun {
				err = inplace.Write(changes)
			}
			if err == nil {
				printChanges(cmd.OutOrStdout(), changes, dryRun)
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&paths, "path", []string{"."}, "file or directory to edit; repeats")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the diff and change nothing")
	cmd.Flags().BoolVar(&list, "list", false, "list the markers with their current values")
	return cmd
}

func parseAssignments(args []string) (map[string]string, error) {
	values := map[string]string{}
	for i, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("argument %d is not NAME=VALUE; a directory goes after --path", i+1)
		}
		if earlier, repeated := values[name]; repeated && earlier != value {
			return nil, fmt.Errorf("%s is given two values", name)
		}
		values[name] = value
	}
	return values, nil
}

func listMarkers(w io.Writer, files []inplace.File) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	say(table, "FIELD\tSETTERS\tVALUE")
	for _, file := range files {
		for _, marker := range file.Markers {
			value := marker.Value
			if value == "" || strings.ContainsAny(value, "\n\t") {
				value = strconv.Quote(value)
			}
			say(table, "%s:%d\t%s\t%s", file.Name, marker.Line, strings.Join(marker.Names, ","), value)
		}
	}
	return table.Flush()
}

func printChanges(w io.Writer, changes []inplace.Change, asDiff bool) {
	if len(changes) == 0 {
		say(w, "No change: the marked fields have these values already")
	}
	for _, change := range changes {
		if diff, ok := change.Diff(); asDiff && ok {
			say(w, "%s", strings.TrimSuffix(strings.ReplaceAll(diff, "\r\n", "\n"), "\n"))
			continue
		}
		for _, edit := range change.Edits {
			say(w, "%s: %s -> %s", edit.Location, edit.Old, edit.New)
		}
	}
}
