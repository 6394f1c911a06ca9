"""What every method needs: errors, tables, tasks, multi-start and saved results."""
