if PLUGIN
endif
