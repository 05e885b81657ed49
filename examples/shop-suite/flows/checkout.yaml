appId: com.example.shop
name: A customer signs in and pays
onFlowStart:
  - launchApp: { clearState: true }
---
- runFlow: ../steps/sign-in.yaml
- tapOn: Desk lamp
- tapOn: Add to cart
- copyTextFrom: { id: total }
- evalScript: ${output.total = maestro.copiedText.split(" ")[1]}
- tapOn: Pay now
- assertVisible: Thank you. You paid ${output.total}.
