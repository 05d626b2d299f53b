"""The values that every other layer shares: results, samples, resources, versions, units and errors."""
