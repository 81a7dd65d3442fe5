"""What a model file holds, key by key."""
