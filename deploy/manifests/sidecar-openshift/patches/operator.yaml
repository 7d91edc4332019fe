# Written by `go run ./deploy/generate` from deploy/chart. Do not edit.
# A strategic merge patch for an operator's Deployment. Its namespace must allow hostPath volumes.
spec:
  template:
    metadata:
      labels:
        analyzerd-job: analyzerd
    spec:
      $setElementOrder/containers:
        - name: "manager"
        - name: analyzerd
      containers:
        - name: analyzerd
          image: "localhost/analyzerd:dev"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
            runAsNonRoot: false
            runAsUser: 0
            seLinuxOptions:
              type: "spc_t"
          args:
            - run
            - --keep-trying
            - --state-dir=/var/lib/analyzerd
            - --web.listen-address=:9744
            - "/var/log/operator/manager"
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 128Mi
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
          ports:
            - {name: analyzerd, containerPort: 9744}
          volumeMounts:
            - {name: analyzerd-state, mountPath: /var/lib/analyzerd}
            - name: analyzerd-logs
              mountPath: /var/log/operator
              subPathExpr: $(POD_NAMESPACE)_$(POD_NAME)_$(POD_UID)
              readOnly: true
            # A mount here keeps the operator's token out of this container.
            - {name: analyzerd-no-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - name: analyzerd-state
          emptyDir: {}
        - name: analyzerd-no-token
          emptyDir: {}
        - name: analyzerd-logs
          hostPath: {path: "/var/log/pods", type: DirectoryOrCreate}
