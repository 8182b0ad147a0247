// Demo runs the operator against an API server and a Git server on loopback,
// renders examples/shop, changes an image tag and shows the rendered commit.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	err := run(ctx, os.Stdout, os.Getenv("RENDERPLAN_BINARY"))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	out     io.Writer
	cluster *cluster.Cluster
	repo    *gittest.Repo
	files   map[string]string // examples/shop
	plan    v1alpha1.RenderPlan
}

// run starts the servers and the operator, and removes all of them again.
func run(ctx context.Context, out io.Writer, binary string) (err error) {
	if binary == "" {
		return errors.New("RENDERPLAN_BINARY is not set: run `make demo`")
	}
	d := &demo{out: out}
	d.step("Starting a Git server, a Kubernetes API server (downloaded the first time) and the operator")
	dir, err := os.MkdirTemp("", "renderplan-demo")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	git, err := gittest.Start(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, git.Close()) }()
	if d.repo, err = git.Create("shop"); err != nil {
		return err
	}
	if d.cluster, err = cluster.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cluster.Stop()) }()
	if err := d.cluster.Install(ctx); err != nil {
		return err
	}
	operator, err := d.cluster.StartController(ctx, cluster.ControllerOptions{Binary: binary})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, operator.Stop(), operator.Close()) }()

	if err := d.applyPlan(ctx); err != nil {
		return err
	}
	if err := d.changeTag(ctx); err != nil {
		return err
	}
	d.step("Stopping the servers and removing their files")
	return nil
}

func (d *demo) applyPlan(ctx context.Context) (err error) {
	d.step("Pushing examples/shop to " + d.repo.URL + " and applying its plan.yaml")
	if d.files, err = readExample(); err != nil {
		return err
	}
	commit, err := d.repo.Write(gittest.Change{Branch: "main", Message: "Add the shop", Files: d.files})
	if err != nil {
		return err
	}
	if err := yaml.UnmarshalStrict([]byte(d.files["plan.yaml"]), &d.plan); err != nil {
		return err
	}
	d.plan.Namespace, d.plan.Spec.Source.URL = "default", d.repo.URL
	if err := d.cluster.Client.Create(ctx, &d.plan); err != nil {
		return err
	}
	if err := d.cluster.Await(ctx, &d.plan, cluster.Rendered(commit)); err != nil {
		return err
	}
	return errors.Join(
		d.git("ls-tree", "-r", "--name-only", "rendered"),
		d.git("show", "rendered:prod/shop_deployment.apps_cart.yaml"))
}

func (d *demo) changeTag(ctx context.Context) error {
	const overlay = "overlays/prod/kustomization.yaml"
	d.step("Pushing a new image tag in " + overlay)
	commit, err := d.repo.Write(gittest.Change{
		Branch: "main", Message: "Promote cart 1.5.0 to production",
		Files: map[string]string{overlay: strings.Replace(d.files[overlay], "newTag: 1.4.2", "newTag: 1.5.0", 1)},
	})
	if err != nil {
		return err
	}
	// A webhook would ask for this run, or else the interval would bring it.
	if err := d.cluster.Request(ctx, &d.plan); err != nil {
		return err
	}
	if err := d.cluster.Await(ctx, &d.plan, cluster.Rendered(commit)); err != nil {
		return err
	}
	status, err := yaml.Marshal(d.plan.Status)
	if err != nil {
		return err
	}
	d.step("The plan's status")
	d.print(string(status))
	d.step("The rendered commit")
	return d.git("show", "rendered")
}

func (d *demo) step(text string) { d.print("\n==> " + text + "\n") }

func (d *demo) print(text string) { _, _ = io.WriteString(d.out, text) }

func (d *demo) git(args ...string) error {
	output, err := d.repo.Run("", args...)
	d.print("\n$ git " + strings.Join(args, " ") + "\n" + output)
	return err
}

func readExample() (map[string]string, error) {
	root, err := cluster.Root()
	if err != nil {
		return nil, err
	}
	files, example := map[string]string{}, os.DirFS(filepath.Join(root, "examples", "shop"))
	return files, fs.WalkDir(example, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(example, path)
		files[path] = string(text)
		return err
	})
}
