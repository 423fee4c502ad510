"""The lab's BMCs: sushy-tools' Redfish emulator on the nodes' power, with stand-ins for accounts and firmware."""
