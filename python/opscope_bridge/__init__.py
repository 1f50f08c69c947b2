"""The Python half of a plug-in's worker. It is private to one build of opscope."""
