apiVersion: foothold.dev/v1alpha1
kind: Policy
mode: warn
