apiVersion: lvm.topolvm.io/v1alpha1
kind: LVMCluster
metadata:
  namespace: $Namespace
  name: lvmcluster
  labels: {app.kubernetes.io/managed-by: snowiz}
spec:
  storage:
    deviceClasses:
      - name: vg1
        default: true
        fstype: xfs
        # Without a selector, the operator takes every blank disk, now and later.
        deviceSelector:
          paths: [$Device]
        thinPoolConfig:
          name: thin-pool-1
          sizePercent: 90
          overprovisionRatio: $Ratio
