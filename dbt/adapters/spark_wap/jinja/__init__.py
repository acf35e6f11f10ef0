"""The decisions behind the macros, which reach them as `adapter.wap`. Internal."""
