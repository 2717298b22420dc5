apiVersion: v1
kind: Service
metadata:
  {{- include "foothold.metadata" (list . "foothold") | nindent 2 }}
spec:
  selector:
    {{- include "foothold.selector" . | nindent 4 }}
  ports:
    - { name: https, port: 443, targetPort: https }
    - { name: metrics, port: 8080, targetPort: metrics }
