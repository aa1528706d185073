# UNTRIED: this has not been run on a cluster.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: traceprobe
spec:
  selector:
    matchLabels: {app: traceprobe}
  template:
    metadata:
      labels: {app: traceprobe}
    spec:
      hostPID: true
      hostNetwork: true # for the node's name as `host`
      dnsPolicy: ClusterFirstWithHostNet
      terminationGracePeriodSeconds: 45 # a receiver that is down is waited for 30 s
      containers:
        - name: traceprobe
          image: YOUR-IMAGE # with the traceprobe package and libcurl
          command: [traceprobe, record, --comm, "server*", --slow-requests, 100ms, --format, otlp]
          env:
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://otel-collector:4318"}
            - {name: TMPDIR, value: /backlog}
          securityContext:
            privileged: true
          volumeMounts:
            - {name: sys, mountPath: /sys}
            - {name: backlog, mountPath: /backlog}
      volumes:
        - {name: sys, hostPath: {path: /sys}}
        - {name: backlog, emptyDir: {}}
