# An emulated API server can stall for longer than a lease lasts, and a program that loses its lease exits.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
controllerManager: {extraArgs: [{name: leader-elect, value: "false"}]}
scheduler: {extraArgs: [{name: leader-elect, value: "false"}]}
---
# Gathering each container's statistics every ten seconds takes much of an emulated core.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: {kubeletExtraArgs: [{name: housekeeping-interval, value: 2m}]}
