"""The methods that test conditional independence: MMHC and Inter-IAMB."""
