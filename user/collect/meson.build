user_sources += files()
