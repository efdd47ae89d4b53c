{{- $mountedSecret := include "release-guard.mountedSecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "release-guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "release-guard.labels" . | nindent 8 }}
      annotations:
        release-guard.io/policy-checksum: {{ list .Values.policy .Values.tls.clientCA | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: release-guard
      priorityClassName: {{ .Values.priorityClassName | default "release-guard" }}
      terminationGracePeriodSeconds: 30
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "release-guard.selector" $ | nindent 14 }}
        {{- end }}
      {{- range $key, $value := dict "imagePullSecrets" .Values.image.pullSecrets "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations "affinity" .Values.affinity }}
      {{- with $value }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: release-guard
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --namespace={{ .Release.Namespace }}
            - --policy=/etc/release-guard/policy/policy.yaml
            - --log-level={{ .Values.logLevel }}
            - --retention={{ .Values.audit.retention }}
            - --max-records-per-namespace={{ int .Values.audit.maxPerNamespace }}
            - --max-records={{ int .Values.audit.maxRecords }}
            {{- if $mountedSecret }}
            - --tls-cert=/etc/release-guard/tls/tls.crt
            - --tls-key=/etc/release-guard/tls/tls.key
            {{- else }}
            - --ca-lifetime={{ .Values.tls.caLifetime }}
            - --cert-lifetime={{ .Values.tls.certLifetime }}
            {{- end }}
            {{- if .Values.tls.clientCA }}
            - --client-ca=/etc/release-guard/policy/client-ca.crt
            {{- else if .Values.tls.clientNames }}
            {{- fail "tls.clientNames needs tls.clientCA" }}
            {{- end }}
            {{- range .Values.tls.clientNames }}
            - {{ print "--client-name=" . | quote }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: 8443
            - name: health
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: policy
              mountPath: /etc/release-guard/policy
              readOnly: true
            {{- if $mountedSecret }}
            - name: tls
              mountPath: /etc/release-guard/tls
              readOnly: true
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: release-guard-policy
        {{- with $mountedSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
