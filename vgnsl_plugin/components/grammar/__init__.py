"""What the grammar learns from: span bonuses, its guide and its drafts."""
