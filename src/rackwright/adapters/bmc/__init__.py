"""A server's BMC, over Redfish or IPMI."""
