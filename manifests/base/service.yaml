apiVersion: v1
kind: Service
metadata:
  name: foothold
  namespace: foothold-system
spec:
  selector:
    app.kubernetes.io/name: foothold
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: metrics
      port: 8080
      targetPort: metrics
