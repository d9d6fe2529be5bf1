"""What people see: live progress, the terminal summary, and the HTML report."""
