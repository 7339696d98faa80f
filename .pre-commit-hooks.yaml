# Both hooks look at the folder in `args`, since a changed table can break a spec that did not change.
# They always run, since pre-commit matches no deleted file against `files`.
- id: spec-rl-validate
  name: spec-rl validate
  description: Find every fault of every spec, without solving.
  entry: spec-rl validate
  args: [.]
  language: python
  always_run: true
  pass_filenames: false
- id: spec-rl-check
  name: spec-rl check
  description: Solve every spec, and test its expectations.
  entry: spec-rl check
  args: [.]
  language: python
  always_run: true
  pass_filenames: false
