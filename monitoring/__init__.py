"""Turn the samples of atop, Netdata, psutil and Ray into traces: tables of resource use."""
