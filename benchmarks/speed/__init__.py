"""Speed and memory, beside R in the same run: python -m benchmarks.speed [SECTION...] [--rscript PATH] [--seed N]"""
