apiVersion: v2
name: podplan
version: 0.1.0
