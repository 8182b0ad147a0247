package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

// anonymousMiB adds up a process and its children. It leaves out the binary's pages, which they share and the kernel can drop.
func anonymousMiB(pid string) int {
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	var size, resident, shared int
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	total := (resident - shared) * os.Getpagesize() >> 20
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += anonymousMiB(child)
		}
	}
	return total
}

// Eight workers at once would take about twice the budget.
func TestAStartWithManyLargePlansStaysWithinTheBudget(tt *testing.T) {
	tt.Parallel()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		tt.Skip("the race detector's memory is outside the budget")
	}
	const budgetMiB = 400
	t := newTeam(tt, cluster.New(tt))
	var bundle strings.Builder
	for i := range 10 {
		fmt.Fprintf(&bundle, "---\napiVersion: example.com/v1\nkind: Schema\nmetadata: {name: s%d}\nproperties:\n", i)
		for field := range 500 {
			fmt.Fprintf(&bundle, "  field%d:\n    type: string\n    description: One of many fields.\n", field)
		}
	}
	repo := gittest.NewServer(t).Repo(t, "operators")
	repo.Commit(t, "main", "Add a bundle", map[string]string{prodOverlay: "resources: [bundle.yaml]\n", "overlays/prod/bundle.yaml": bundle.String()})
	var plans []*v1alpha1.RenderPlan
	for i := range 8 {
		plans = append(plans, t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
			rp.Spec = v1alpha1.RenderPlanSpec{Source: rp.Spec.Source, Targets: rp.Spec.Targets, Output: rp.Spec.Output}
			rp.Name, rp.Spec.Output.Git.Branch = fmt.Sprint("operator", i), fmt.Sprint("operator", i)
		}))
	}

	controller := t.cluster.Controller(t, cluster.ControllerOptions{Args: []string{"--workers=8", fmt.Sprintf("--max-memory=%dMi", budgetMiB)}})
	peak, ready := make(chan int, 1), make(chan struct{})
	go func() {
		for most := 0; ; most = max(most, anonymousMiB(strconv.Itoa(controller.PID))) {
			select {
			case <-time.After(20 * time.Millisecond):
				continue
			case <-ready:
			case <-t.Context().Done():
			}
			peak <- most
			return
		}
	}()
	for _, rp := range plans {
		t.wait(rp, cluster.Ready)
		t.equal("objects", 10, rp.Status.Output.Objects)
	}
	close(ready)
	if most := <-peak; most == 0 || most > budgetMiB {
		t.Errorf("the controller and its workers took %d MiB of %d", most, budgetMiB)
	} else {
		t.Logf("the peak was %d MiB", most)
	}
}
