user_sources += files('flight.c', 'folder.c', 'gap_warnings.c', 'history.c', 'output.c', 'parts.c', 'pattern.c',
  'peer.c', 'endpoint.c', 'rotation.c', 'flow_repair.c', 'trigger.c')
