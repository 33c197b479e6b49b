"""Time every command and component, beside the least that its job could take.

python -m benchmarks.interfaces DATA [--setting gossipcop_time] [--only PATTERN]

Each job runs through the command line and through Python, in new processes, on its fewest
rows and on many. Results are stored job by job. It needs Linux, and the extras int8,
lexnorm and multitask.
"""
