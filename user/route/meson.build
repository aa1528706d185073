user_sources += files('flight.c', 'folder.c', 'history.c', 'output.c', 'parts.c', 'pattern.c',
  'peer.c', 'place.c', 'rotation.c', 'seam.c', 'trigger.c')
