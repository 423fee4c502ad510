# On a cluster, name the inference chart's release in place of the address: --release NAMESPACE/RELEASE.
name: ingest
tasks:
  - name: score
    command: [sh, -c, 'rwmeta steps score --url "$TRITON_URL" "$@"', sh]
    args: [--input, /drives, --output, /scores, --match, "*.jpg", --model, light]
    pass_env: [TRITON_URL]
    code: []
    foreach: {param: drive, input: /drives}
    inputs:
      - {name: drives, mount_path: /drives}
      - {name: light, version: production, mount_path: /model}
    outputs: [{name: scores, mount_path: /scores}]
