appId: com.example.shop
name: A link opens the product
tags: [smoke]
---
- openLink: https://shop.example.com/lamp
- assertVisible: .*Free shipping.*
- assertNotVisible: Sold out
