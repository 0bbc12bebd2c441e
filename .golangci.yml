version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    generated: strict
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
