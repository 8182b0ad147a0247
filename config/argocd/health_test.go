package argocd

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
	"sigs.k8s.io/yaml"
)

func toLua(vm *lua.LState, value any) lua.LValue {
	table := vm.NewTable()
	switch v := value.(type) {
	case string:
		return lua.LString(v)
	case float64:
		return lua.LNumber(v)
	case bool:
		return lua.LBool(v)
	case []any:
		for _, item := range v {
			table.Append(toLua(vm, item))
		}
	case map[string]any:
		for key, item := range v {
			table.RawSetString(key, toLua(vm, item))
		}
	}
	return table
}

// health runs the check as Argo CD does: in gopher-lua, with only the base and table libraries.
func health(t *testing.T, plan string) string {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte(plan), &object); err != nil {
		t.Fatal(err)
	}
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	lua.OpenTable(vm)
	vm.SetGlobal("obj", toLua(vm, object))
	if err := vm.DoFile("health.lua"); err != nil {
		t.Fatal(err)
	}
	result := vm.Get(-1)
	return vm.GetField(result, "status").String() + ": " + vm.GetField(result, "message").String()
}

func TestHealth(t *testing.T) {
	const (
		ready    = `{type: Ready, status: "True", reason: Succeeded, message: Rendered main}`
		unknown  = `{type: Ready, status: Unknown, reason: Progressing, message: Rendering}`
		failed   = `{type: Ready, status: "False", reason: BuildFailed, message: no such file}`
		invalid  = `{type: Ready, status: "False", reason: InvalidPlan, message: bad path}`
		running  = `{type: Reconciling, status: "True", reason: Progressing, message: Rendering}`
		retrying = `{type: Reconciling, status: "True", reason: ProgressingWithRetry, message: Retrying}`
		stalled  = `{type: Stalled, status: "True", reason: InvalidPlan, message: bad path}`
		waiting  = "Progressing: Waiting for the controller to render this version of the plan"
	)
	current := func(conditions string) string {
		return "spec: {}\nstatus: {observedGeneration: 2, conditions: [" + conditions + "]}"
	}
	for name, c := range map[string]struct{ plan, want string }{
		"no status":                {"spec: {}", waiting},
		"new":                      {"spec: {}\nstatus: {observedGeneration: -1}", waiting},
		"first run":                {"spec: {}\nstatus: {observedGeneration: -1, conditions: [" + running + "," + unknown + "]}", waiting},
		"ready":                    {current(ready), "Healthy: Rendered main"},
		"rendering a new commit":   {current(running + "," + ready), "Progressing: Rendering"},
		"not decided":              {current(unknown), "Progressing: Rendering"},
		"edited since ready":       {"spec: {}\nstatus: {observedGeneration: 1, conditions: [" + ready + "]}", waiting},
		"edited since stalled":     {"spec: {}\nstatus: {observedGeneration: 1, conditions: [" + stalled + "," + invalid + "]}", waiting},
		"failed":                   {current(failed), "Degraded: BuildFailed: no such file"},
		"failed and retrying":      {current(retrying + "," + failed), "Degraded: BuildFailed: no such file"},
		"stalled":                  {current(stalled + "," + invalid), "Degraded: InvalidPlan: bad path"},
		"suspended from the start": {"spec: {suspend: true}", "Suspended: The plan is suspended"},
		"suspended after failing":  {"spec: {suspend: true}\nstatus: {observedGeneration: 2, conditions: [" + failed + "]}", "Suspended: The plan is suspended"},
	} {
		if got := health(t, "metadata: {generation: 2}\n"+c.plan); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
