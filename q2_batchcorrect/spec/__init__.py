"""Every action and option, once. Each interface and the reference docs derive from these."""
