api_examples = [
  executable('slow-requests', 'slow_requests.c', dependencies: libtraceprobe_dep),
  executable('record-self', 'record_self.c', dependencies: [libtraceprobe_dep, traceprobe_dep]),
]
