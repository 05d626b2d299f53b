"""Adds a log file for each task and never removes it, after Delgan/loguru#506."""

import sys

from loguru import logger

logger.remove()
for task in range(int(sys.argv[1])):
    logger.add(f"logs/task-{task % 10}.log", level="WARNING")
    logger.info("task {} is done", task)
