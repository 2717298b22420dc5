- op: test
  path: /spec/template/spec/containers/0/args/5
  value: --tls-secret=foothold-system/foothold-tls
- op: replace
  path: /spec/template/spec/containers/0/args/5
  value: --cert-dir=/etc/foothold/tls
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: { name: tls, mountPath: /etc/foothold/tls, readOnly: true }
- op: add
  path: /spec/template/spec/volumes/-
  value: { name: tls, secret: { secretName: foothold-tls } }
