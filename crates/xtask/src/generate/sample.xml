<registry>
  <types>
    <type api="vulkansc" category="define">#define <name>VK_HEADER_VERSION</name> 22</type>
    <type api="vulkan" category="define">#define <name>VK_HEADER_VERSION</name> 7</type>
    <type category="basetype">typedef <type>uint32_t</type> <name>VkBool32</name>;</type>
    <type category="bitmask">typedef <type>uint64_t</type> <name>VkPaintFlags</name>;</type>
    <type category="enum" name="VkStructureType"/>
    <type category="enum" name="VkPaintFlagBits"/>
    <type category="handle"><type>VK_DEFINE_NON_DISPATCHABLE_HANDLE</type>(<name>VkBrush</name>)</type>
    <type category="struct" name="VkPair">
      <member><type>VkBool32</type> <name>first</name></member>
      <member><type>VkBool32</type> <name>second</name></member>
    </type>
    <type category="struct" name="VkPaintFeatures" structextends="VkOther,VkDeviceCreateInfo">
      <member values="VK_STRUCTURE_TYPE_PAINT"><type>VkStructureType</type> <name>sType</name></member>
      <member><type>void</type>* <name>pNext</name></member>
      <member><type>VkBool32</type> <name>paint</name><comment>a * in [prose]</comment></member>
      <member><type>VkPair</type> <name>pair</name></member>
      <member><type>size_t</type> <name>size</name></member>
      <member><type>VkBrush</type> <name>brush</name></member>
    </type>
    <type category="struct" name="VkPaintFeaturesEXT" alias="VkPaintFeatures"/>
    <type category="struct" name="VkDraftFeatures" structextends="VkDeviceCreateInfo">
      <member values="VK_STRUCTURE_TYPE_DRAFT"><type>VkStructureType</type> <name>sType</name></member>
    </type>
  </types>
  <enums name="VkPaintFlagBits" bitwidth="64"/>
  <commands>
    <command tasks="action">
      <proto><type>VkResult</type> <name>vkCmdPaint</name></proto>
      <param><type>VkCommandBuffer</type> <name>commandBuffer</name></param>
      <param><type>VkPaintFlagBits</type> <name>flag</name></param>
      <param api="vulkansc"><type>uint32_t</type> <name>safety</name></param>
      <param>const <type>VkPair</type>* const* <name>ppPairs</name></param>
      <param><type>uint32_t</type>* <name>pId</name></param>
    </command>
    <command name="vkCmdPaintEXT" alias="vkCmdPaint"/>
    <command tasks="state">
      <proto><type>void</type> <name>vkCmdSetBrush</name></proto>
      <param><type>VkCommandBuffer</type> <name>commandBuffer</name></param>
    </command>
    <command tasks="action">
      <proto><type>void</type> <name>vkCmdPaintDraft</name></proto>
      <param><type>VkCommandBuffer</type> <name>commandBuffer</name></param>
    </command>
    <command errorcodes="VK_ERROR_UNKNOWN,VK_ERROR_DEVICE_LOST">
      <proto><type>VkResult</type> <name>vkWaitToDry</name></proto>
      <param><type>VkDevice</type> <name>device</name></param>
      <param><type>VkBrush</type> <name>brush</name></param>
    </command>
    <command errorcodes="VK_ERROR_DEVICE_LOST">
      <proto><type>VkResult</type> <name>vkFindCanvas</name></proto>
      <param><type>VkPhysicalDevice</type> <name>physicalDevice</name></param>
    </command>
  </commands>
  <feature api="vulkan,vulkansc" number="1.4">
    <require>
      <enum extends="VkStructureType" extnumber="3" offset="5" name="VK_STRUCTURE_TYPE_PAINT"/>
      <type name="VkPaintFeatures"/>
      <command name="vkCmdPaint"/>
      <command name="vkCmdSetBrush"/>
      <command name="vkWaitToDry"/>
      <command name="vkFindCanvas"/>
    </require>
  </feature>
  <extensions>
    <extension number="3" supported="vulkan">
      <require>
        <type name="VkPaintFeaturesEXT"/>
        <command name="vkCmdPaintEXT"/>
      </require>
    </extension>
    <extension number="4" supported="vulkan" provisional="true">
      <require>
        <enum extends="VkStructureType" offset="0" name="VK_STRUCTURE_TYPE_DRAFT"/>
        <type name="VkDraftFeatures"/>
        <command name="vkCmdPaintDraft"/>
      </require>
    </extension>
  </extensions>
</registry>
