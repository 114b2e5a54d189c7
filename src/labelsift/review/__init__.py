"""The report, the review page, decisions and what they teach, and the fix."""
