target_sources(${test} PRIVATE conformance/views.c oracle/formats.c)
