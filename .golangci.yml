version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
  - copyloopvar
  - durationcheck
  - errorlint
  - misspell
  - nilerr
  - unconvert
  - usestdlibvars
  - wastedassign
  settings:
    misspell:
      mode: restricted
formatters:
  enable:
  - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
