{
  "targets": [{
    "target_name": "primes",
    "sources": ["primes.c"],
    "include_dirs": ["<!(node -p \"path.relative('.', require('traceprobe/include'))\")"]
  }]
}
