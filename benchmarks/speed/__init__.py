"""Speed and memory, beside R in the same run and on fresh data: python -m benchmarks.speed [SECTION...]"""
