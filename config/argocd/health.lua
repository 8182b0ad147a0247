-- Argo CD's health check for a RenderPlan. It runs without Lua's standard libraries.
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, reconciling = conditions.Ready, conditions.Reconciling

if obj.spec ~= nil and obj.spec.suspend then
  return { status = "Suspended", message = "The plan is suspended" }
end
if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the controller to render this version of the plan" }
end
-- A failure stands while the next attempt runs, so that health does not flap.
if ready.status == "False" then
  return { status = "Degraded", message = ready.reason .. ": " .. ready.message }
end
if reconciling ~= nil and reconciling.status == "True" then
  return { status = "Progressing", message = reconciling.message }
end
if ready.status == "True" then
  return { status = "Healthy", message = ready.message }
end
return { status = "Progressing", message = ready.message }
