"""The same jobs in the tools that people use today. All but gstat run in this process."""
