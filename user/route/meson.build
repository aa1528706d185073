user_sources += files('endpoint.c', 'flight.c', 'folder.c', 'gap_warnings.c', 'history.c',
  'output.c', 'parts.c', 'pattern.c', 'peer.c', 'request_stage.c', 'rotation.c', 'trigger.c')
